// Runs models in the newest ONNX Runtime, with the provider that the argument names.
// runtimes.py describes the protocol.
const readline = require("readline");
const ort = require("onnxruntime-node");

const ARRAYS = {
  bool: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Uint16Array, float32: Float32Array, float64: Float64Array,
};
const OPTIONS = {
  executionProviders: [process.argv[2]],
  graphOptimizationLevel: "disabled",
  intraOpNumThreads: 1,
  logSeverityLevel: 4,
};

function decode({ type, shape, bytes }) {
  const copy = new Uint8Array(Buffer.from(bytes, "base64"));
  return new ort.Tensor(type, new ARRAYS[type](copy.buffer), shape);
}

function encode({ type, dims, data }) {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
  return { type, shape: dims, bytes };
}

async function runFeed(session, feed) {
  const inputs = Object.entries(feed).map(([name, tensor]) => [name, decode(tensor)]);
  const outputs = await session.run(Object.fromEntries(inputs));
  return session.outputNames.map((name) => encode(outputs[name]));
}

async function runJob({ model, feeds }) {
  const session = await ort.InferenceSession.create(Buffer.from(model, "base64"), OPTIONS);
  const results = [];
  for (const feed of feeds) results.push(await runFeed(session, feed).catch(String));
  await session.release();
  return results;
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const job = JSON.parse(line);
    const results = await runJob(job).catch((error) => job.feeds.map(() => String(error)));
    process.stdout.write(JSON.stringify(results) + "\n");
  }
}

main();
