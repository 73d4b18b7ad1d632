// An ad selector on grpc-js, with made-up visitors who like the arm "urgent" best.
//
// Usage, after `banditctl create -f experiments/headlines.yaml`:
//   npm install @grpc/grpc-js @grpc/proto-loader
//   node selector.mjs PROTO_FOLDER [HOST:PORT]
import {promisify} from "node:util";
import grpc from "@grpc/grpc-js";
import {loadSync} from "@grpc/proto-loader";

const [protoFolder, server = "127.0.0.1:50051"] = process.argv.slice(2);
if (!protoFolder) throw new Error("usage: node selector.mjs PROTO_FOLDER [HOST:PORT]");

// Rewards are safe to retry. Decisions are not retried: a retry would be a second decision.
const config = {
  loadBalancingConfig: [{round_robin: {}}],
  methodConfig: [{
    name: [{service: "bandit.v1.Allocator", method: "RecordReward"}],
    waitForReady: true,
    retryPolicy: {
      maxAttempts: 5, initialBackoff: "0.2s", maxBackoff: "2s", backoffMultiplier: 2,
      retryableStatusCodes: ["UNAVAILABLE", "RESOURCE_EXHAUSTED"],
    },
  }],
};

const definitions = loadSync("bandit/v1/allocator.proto", {includeDirs: [protoFolder]});
const Allocator = grpc.makeClientConstructor(/** @type {grpc.ServiceDefinition} */ (definitions["bandit.v1.Allocator"]), "Allocator");
const client = new Allocator(server, grpc.credentials.createInsecure(), {
  "grpc.service_config": JSON.stringify(config),
  // By default the wait between tries grows to two minutes, long after a restarted server is back.
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
});
const choose = promisify(client.ChooseArm.bind(client));
const reward = promisify(client.RecordReward.bind(client));

let fallbacks = 0;
/** @param {Error} error */
function countFallback(error) {
  if (++fallbacks === 1) console.error(error.message);
}

for (let visitor = 0; visitor < 1000; ++visitor) {
  const decision = await choose({experiment: "headlines"}, {deadline: Date.now() + 100}).catch(countFallback);
  if (!decision) continue;  // Serve your own default here.
  // Serve decision.arm or decision.payload here.
  if (Math.random() < (decision.arm === "urgent" ? 0.2 : 0.05))
    await reward({decisionId: decision.decisionId}, {deadline: Date.now() + 10_000});
}
console.log(`Served 1000 visitors, ${fallbacks} of them the fallback.`);
client.close();
