// Starts `graft lsp` for .rule files.
const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const settings = workspace.getConfiguration("graft");
  const server = { command: settings.get("command"), args: ["lsp", ...settings.get("arguments")] };
  client = new LanguageClient("graft", server, { documentSelector: [{ language: "graft" }] });
  // The client's own message names neither the command nor the setting.
  return client.start().catch((error) => {
    window.showErrorMessage(`Set graft.command to the path of graft, and reload. ${error}`);
  });
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
