-- Edits a rule file in Neovim, with the plugin of editors/neovim and the real server.
local function wait_for(what, condition)
  assert(vim.wait(20000, condition, 10), "timed out waiting for " .. what)
end

local function ask(method, more)
  local parameters = vim.tbl_extend("force", vim.lsp.util.make_position_params(), more or {})
  local _, answer = next(vim.lsp.buf_request_sync(0, method, parameters, 20000))
  return assert(answer.result, vim.inspect(answer))
end

local function equal(found, wanted)
  assert(vim.deep_equal(found, wanted), vim.inspect(found) .. " is not " .. vim.inspect(wanted))
end

local function edit()
  local file = vim.fn.tempname() .. ".rule"
  vim.fn.writefile({ "use std.patterns", 'rule r{match Rellu(x) where "😀é"!="" rewrite x}' }, file)
  vim.cmd("edit " .. file)
  equal(vim.bo.filetype, "graft")
  equal(vim.fn.synIDattr(vim.fn.synID(2, 1, true), "name"), "Keyword")

  wait_for("the error", function() return #vim.diagnostic.get(0) == 1 end)
  local fault = vim.diagnostic.get(0)[1]
  equal({ fault.lnum, fault.col, fault.end_col }, { 1, 13, 18 })
  assert(fault.message:find("did you mean 'Relu'"), fault.message)
  vim.cmd("%substitute/Rellu/Relu/")
  wait_for("the error to go", function() return #vim.diagnostic.get(0) == 0 end)

  vim.fn.search("Relu")
  assert(ask("textDocument/hover").contents.value:find("op Relu%("))
  vim.fn.search("x}")
  vim.lsp.util.apply_workspace_edit(ask("textDocument/rename", { newName = "v" }), "utf-16")
  vim.lsp.buf.formatting_sync(nil, 20000)
  equal(vim.api.nvim_buf_get_lines(0, 2, -1, true),
        { "rule r {", "  match   Relu(v)", '  where   "😀é" != ""', "  rewrite v", "}" })

  vim.cmd("write")
  vim.fn.search("Relu")
  vim.lsp.util.jump_to_location(ask("textDocument/definition"), "utf-16")
  assert(vim.api.nvim_get_current_line():find("^op Relu%("))
end

local passed, fault = pcall(edit)
io.stderr:write(passed and "Neovim: passed\n" or fault .. "\n")
vim.cmd(passed and "quitall!" or "cquit!")
