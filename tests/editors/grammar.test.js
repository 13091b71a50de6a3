// The TextMate grammar, run by the libraries that VS Code uses.
const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const file = path.join(__dirname, "../../editors/vscode/graft.tmLanguage.json");
const engine = fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"));
const grammar = new textmate.Registry({
  onigLib: oniguruma.loadWASM(engine).then(() => oniguruma),
  loadGrammar: async () => JSON.parse(fs.readFileSync(file, "utf8")),
}).loadGrammar("source.graft");

// Each line, with the scope that some of its words must have.
const cases = {
  "rule fuse priority -1 {": { rule: "storage.type", fuse: "entity.name.function", priority: "keyword.control" },
  "  match   $op(x: f32[n], axis=-1)": { match: "keyword.control", $op: "support.class", f32: "support.type", axis: "variable.parameter" },
  "  where   op in [Relu] else 'no # here' # why": { op: "source", in: "keyword.operator.word", Relu: "support.class", "no # here": "string", "# why": "comment" },
  "  rewrite com.microsoft.Gelu(x) * 1e-5 + 0xff_00": { "com.microsoft.Gelu": "support.class", "1e-5": "constant.numeric", "0xff_00": "constant.numeric" },
  "@lossy(\"a\\n\") commutative op my.Add(a)": { "@lossy": "entity.name.function.decorator", "\\n": "constant.character.escape", commutative: "storage.modifier" },
  "fn f(input) = int(input) + opset()": { input: "source", int: "entity.name.function.call", opset: "entity.name.function.call" },
  "  input  -x, none": { input: "keyword.control", none: "constant.language" },
};

for (const [line, words] of Object.entries(cases)) {
  test(line, async () => {
    const { tokens } = (await grammar).tokenizeLine(line, textmate.INITIAL);
    for (const [word, scope] of Object.entries(words)) {
      const at = line.lastIndexOf(word);
      const token = tokens.find(({ startIndex, endIndex }) => startIndex <= at && at + word.length <= endIndex);
      assert.ok(token?.scopes.at(-1).startsWith(scope), `${word}: ${token?.scopes}`);
    }
  });
}

test("a string that is not closed ends with its line", async () => {
  const { ruleStack } = (await grammar).tokenizeLine('test "open', textmate.INITIAL);
  const { tokens } = (await grammar).tokenizeLine("rule", ruleStack);
  assert.deepEqual(tokens[0].scopes, ["source.graft"]);
});
