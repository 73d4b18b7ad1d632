// What the tests in Node share.
import {execFileSync, spawn} from "node:child_process";
import {once} from "node:events";
import {chromium} from "playwright-core";

export const bin = process.env.BANDITD_BIN ?? "build/bin";

// Starts a program, and returns it with what it has printed once that includes `ready`.
export async function startProgram(program, words, stream, ready, env = {}) {
  const child = spawn(program, words, {env: {...process.env, ...env}});
  const exited = once(child, "exit");
  let log = "";
  while (!log.includes(ready)) {
    const more = await Promise.race([once(child[stream], "data"), exited.then(() => null)]);
    if (more === null) throw new Error(`${program} ended early: ${log}`);
    log += more;
  }
  const stop = async () => {
    child.kill();
    await exited;
  };
  child[stream].resume();
  return {log, stop, child};
}

// Starts a real server on free ports, and returns their addresses.
export async function startServer(flags, http = "127.0.0.1:0", env = {}) {
  const {log, stop, child} = await startProgram(`${bin}/banditd`,
    ["--listen", "127.0.0.1:0", "--http", http, "--track", "127.0.0.1:0", ...flags], "stderr", "listening on", env);
  const after = (words) => log.match(`${words} (\\S+)`)[1];
  return {grpc: after("listening on"), http: after("metrics on"), track: after("tracking on"), stop, child};
}

export const launchBrowser = () =>
  chromium.launch({executablePath: execFileSync("which", ["chromium"]).toString().trim()});
