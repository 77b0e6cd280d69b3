// Preloaded into the peers, so that their update checks and telemetry neither leave the machine nor take its time.
require("../e2e/harness/loopback.cjs");
const dns = require("node:dns");

const { lookup } = dns;
dns.lookup = (name, ...rest) =>
  /^(localhost|127\.0\.0\.1|::1)$/.test(name)
    ? lookup(name, ...rest)
    : process.nextTick(rest.at(-1), new Error(`${name} is not looked up in a benchmark`));
