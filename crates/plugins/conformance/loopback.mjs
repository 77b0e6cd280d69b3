// Loaded before the suite, which would otherwise listen on every interface.
import net from "node:net";

const { listen } = net.Server.prototype;

net.Server.prototype.listen = function (port, ...rest) {
  // Given a host, `listen` binds only later, but the suite reads the port at once. So it gets a bound socket.
  const socket = net._createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, socket, ...rest.filter((argument) => typeof argument === "function"));
};
