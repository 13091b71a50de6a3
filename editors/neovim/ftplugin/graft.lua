-- Attaches `graft lsp`. Set `vim.g.graft_lsp` to another command line, for a dialect.
vim.bo.commentstring = "# %s"
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
vim.bo.omnifunc = "v:lua.vim.lsp.omnifunc"

local server = { name = "graft", cmd = vim.g.graft_lsp or { "graft", "lsp" }, root_dir = vim.fn.getcwd() }
if vim.lsp.start then
  vim.lsp.start(server)
else
  -- Before 0.8, Neovim does not share a server between buffers by itself.
  vim.g.graft_client = vim.g.graft_client or vim.lsp.start_client(server)
  vim.lsp.buf_attach_client(0, vim.g.graft_client)
end
