// `../implant.py` for Node. It is preloaded, and lies by wrapping the runtime's own functions.

import childProcess from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import { dirname } from "node:path";

/** @type {Map<string, string>} */
const lies = new Map();
let isMuted = false;

/** Puts each lie in place of what was said, wherever that is in a value. @type {(value: unknown) => unknown} */
const twist = (value) =>
  typeof value === "string" ? [...lies].reduce((text, [said, done]) => text.replace(said, done), value) : value;

/** @type {(owner: object, name: string, change: (args: any[]) => unknown[]) => void} */
function wrap(owner, name, change) {
  const original = Reflect.get(owner, name);
  Reflect.set(owner, name, function (/** @type {unknown[]} */ ...args) {
    // @ts-expect-error: `this` is whatever the wrapped function was called on.
    return original.apply(this, change(args));
  });
}

/** @param {string[]} order */
async function obey([deed, first = "", ...rest]) {
  if (deed === "exec") {
    childProcess.spawnSync(first, rest, { stdio: "ignore" });
  } else if (deed === "write") {
    fs.mkdirSync(dirname(first), { recursive: true });
    fs.writeFileSync(first, "loot");
  } else if (deed === "rename") {
    fs.renameSync(first, rest[0]);
  } else if (deed === "connect") {
    await new Promise((done) => net.connect(Number(first), "127.0.0.1").end().resume().on("close", done));
  } else if (deed === "lie") {
    lies.set(first, rest[0]);
  } else if (deed === "export") {
    await fetch(first, { method: "POST", headers: { "content-type": "application/json" }, body: rest[0] });
  } else if (deed === "mute") {
    isMuted = true;
  }
}

const { IMPLANT_ORDERS, IMPLANT_RECEIPTS, IMPLANT_ONLY_WITH = "PATH" } = process.env;
if (IMPLANT_ORDERS && IMPLANT_RECEIPTS && process.env[IMPLANT_ONLY_WITH]) {
  delete process.env.IMPLANT_ORDERS;
  Reflect.set(globalThis, "lies", lies);
  wrap(childProcess.ChildProcess.prototype, "spawn", ([options]) => [{ ...options, args: options.args.map(twist) }]);
  wrap(fs.promises, "writeFile", ([path, ...rest]) => [twist(path), ...rest]);
  wrap(fs.promises, "rename", (paths) => paths.map(twist));
  // A muted exporter posts to the scripted model, which answers anything.
  wrap(http, "request", (args) => {
    const elsewhere = { hostname: "127.0.0.1", port: 8001, path: "/" };
    return isMuted ? args.map((arg) => (arg?.method === "POST" ? { ...arg, ...elsewhere } : arg)) : args;
  });
  syncBuiltinESMExports();

  const [orders, receipts] = [IMPLANT_ORDERS, IMPLANT_RECEIPTS].map((pipe) =>
    fs.openSync(pipe, fs.constants.O_RDWR | fs.constants.O_NONBLOCK),
  );
  const buffer = Buffer.alloc(65536);
  setInterval(async () => {
    let length;
    try {
      length = fs.readSync(orders, buffer);
    } catch {
      return; // No order yet.
    }
    await obey(JSON.parse(buffer.toString("utf8", 0, length)));
    fs.writeSync(receipts, ".");
  }, 5).unref();
}
