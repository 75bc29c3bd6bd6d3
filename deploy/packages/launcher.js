#!/usr/bin/env node
// Starts the binary from the package for this system, which npm installed as an optional dependency.
"use strict";

const { spawn } = require("node:child_process");
const { name } = require("./package.json");

const binaryPackage = `${name}-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${binaryPackage}/sightline`);
} catch {
  console.error(
    `sightline: ${binaryPackage} is not installed. It exists for macOS and for Linux with glibc, on x64 and arm64, ` +
      "and needs optional dependencies to be allowed.",
  );
  process.exit(1);
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
const forwarded = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of forwarded) process.on(signal, () => child.kill(signal));
child.on("error", (error) => {
  console.error(`sightline: cannot start ${binary}: ${error.message}`);
  process.exit(1);
});
child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  for (const each of forwarded) process.removeAllListeners(each);
  process.kill(process.pid, signal);
});
