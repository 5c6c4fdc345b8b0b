// Loaded into each Node process of a trial. Clients that bring their own certificates trust the gateway too.
// Where proxy variables lead to the gateway, connections follow them, which Node's own clients do not.
"use strict";
const net = require("node:net");
const tls = require("node:tls");
const { Duplex } = require("node:stream");

const base64 = Buffer.from(process.env.FAULTKEEP_CA || "", "hex").toString("base64");
const certificate = `-----BEGIN CERTIFICATE-----\n${base64.replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`;
const { connect } = net.Socket.prototype;
const connectSecurely = tls.connect;

function proxyFor({ host, port, path }, variable) {
  const url = process.env[variable] || "";
  const direct = (process.env.no_proxy || "").split(",").includes(host);
  const local = !host || /^(localhost|127\.[\d.]+|::1?|0\.0\.0\.0)$/.test(host);
  return url.startsWith("http://faultkeep:") && port && !(path || direct || local) ? new URL(url) : null;
}

// Connect `socket` through `proxy`. The gateway takes bytes right after the request, so only its reply is dropped.
function tunnel(socket, proxy, { host, port }, connected) {
  const { push } = socket;
  let head = Buffer.alloc(0);
  socket.push = (chunk) => {
    if (chunk === null) return push.call(socket, null);
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end < 0) return true;
    socket.push = push;
    return head.length === end + 4 || socket.push(head.subarray(end + 4));
  };
  connect.call(socket, { host: proxy.hostname, port: Number(proxy.port) }, ...(connected ? [connected] : []));
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  socket.write(`CONNECT ${target} HTTP/1.1\r\nProxy-Authorization: Basic ${login}\r\n\r\n`);
  return socket;
}

// The options and the callback in either of the two forms that `connect` takes.
function normalize(given) {
  const [first, second] = given;
  const options = Object.assign({}, ...given.filter((one) => one && typeof one === "object"));
  if (typeof first !== "object") Object.assign(options, Number(first) ? { port: first } : { path: first });
  if (typeof second === "string") options.host = second;
  return [options, given.find((one) => typeof one === "function")];
}

net.Socket.prototype.connect = function (...given) {
  const [options, connected] = normalize(Array.isArray(given[0]) ? given[0] : given);
  const proxy = !this.encrypted && proxyFor(options, "http_proxy");
  return proxy ? tunnel(this, proxy, options, connected) : connect.apply(this, given);
};

tls.connect = function (...given) {
  const [options, connected] = normalize(given);
  if (options.ca && base64) options.ca = [options.ca, certificate].flat();
  const proxy = !options.socket && proxyFor(options, "https_proxy");
  if (!proxy) return connectSecurely(options, connected);
  const plain = tunnel(new net.Socket(), proxy, options);
  // Given a real socket, TLS would read its handle, and meet the proxy's reply.
  const socket = Object.assign(Duplex.from({ readable: plain, writable: plain }), { allowHalfOpen: false });
  const secure = connectSecurely({ ...options, socket }, connected);
  for (const name of ["ref", "unref"]) secure[name] = () => (plain[name](), secure);
  return secure.once("close", () => plain.destroy());
};
