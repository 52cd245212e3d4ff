// SPDX-License-Identifier: GPL-2.0
//
// usage: node browse.js PAGE < COMMANDS
//
// Opens a flame graph in headless Chromium, and uses it with the mouse and the keyboard. It fails
// if the page throws, opens a dialogue or asks for another file. A line is one of:
//
//   click NAME, hover NAME   the first frame with that name, or the element #ID
//   key KEY..., type TEXT
//   frames [SELECTOR]        prints the name of each, and its width in percent
//   text ID                  prints an element's text
//   print EXPRESSION
//   scheme light|dark, size WIDTH HEIGHT, screenshot FILE
"use strict";

const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const { pathToFileURL } = require("url");

const page = pathToFileURL(process.argv[2]).href;
const profile = fs.mkdtempSync(`${os.tmpdir()}/chromium-`);
const browser = spawn("chromium", [
	"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
	"--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
	"--host-resolver-rules=MAP * ~NOTFOUND", `--user-data-dir=${profile}`,
	...(process.getuid() === 0 ? ["--no-sandbox"] : []), "about:blank",
], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

const waiting = new Map();
let lastId = 0;
let sessionId;
let unread = "";

function fail(message) {
	console.error(message);
	process.exitCode = 1;
	browser.kill();
}

function send(method, params = {}) {
	browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
	return new Promise(resolve => waiting.set(lastId, resolve));
}

function receive({ id, method, params, result, error }) {
	if (error || method === "Runtime.exceptionThrown" || method === "Page.javascriptDialogOpening" ||
	    (method === "Network.requestWillBeSent" && ![page, "data:,"].includes(params.request.url)))
		fail(JSON.stringify(error ?? params));
	else
		waiting.get(id ?? method)?.(result);
}

async function evaluate(expression) {
	const { result, exceptionDetails } =
		await send("Runtime.evaluate", { expression, returnByValue: true });

	if (exceptionDetails)
		throw new Error(result.description);
	return result.value;
}

function inPage(code, argument) {
	return evaluate(`(${code})(${JSON.stringify(argument)})`);
}

async function mouse(target, ...types) {
	const point = await inPage(name => {
		const box = (name[0] === "#" ? document.querySelector(name) :
			[...document.querySelectorAll(".frame")].find(frame => frame.ariaLabel === name))
			.getBoundingClientRect();

		return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
	}, target);

	for (const type of types)
		await send("Input.dispatchMouseEvent", {
			type, ...point, ...(type === "mouseMoved" ? {} : { button: "left", clickCount: 1 }),
		});
}

async function press(keys) {
	for (const key of keys) {
		await send("Input.dispatchKeyEvent",
			{ type: "keyDown", key, text: key.length === 1 ? key : undefined });
		await send("Input.dispatchKeyEvent", { type: "keyUp", key });
	}
}

const commands = {
	click: target => mouse(target, "mouseMoved", "mousePressed", "mouseReleased"),
	hover: target => mouse(target, "mouseMoved"),
	key: keys => press(keys.split(" ")),
	type: text => press(text),
	print: async expression => console.log(await evaluate(expression)),
	text: id => commands.print(`document.getElementById("${id}").textContent`),
	frames: async selector => console.log(await inPage(chosen =>
		[...document.querySelectorAll(`.frame${chosen}`)].map(frame => `${frame.textContent} ${
			Math.round(100 * (frame.offsetWidth + 1) / frame.parentNode.clientWidth)}`).join("\n"),
	selector)),
	scheme: value => send("Emulation.setEmulatedMedia",
		{ features: [{ name: "prefers-color-scheme", value }] }),
	size: async size => {
		const [width, height] = size.split(" ").map(Number);

		await send("Emulation.setDeviceMetricsOverride",
			{ width, height, deviceScaleFactor: 1, mobile: false });
		// The page hears of it when it is next drawn.
		await send("Page.captureScreenshot");
	},
	screenshot: async file =>
		fs.writeFileSync(file, (await send("Page.captureScreenshot")).data, "base64"),
};

async function main() {
	const { targetId } = await send("Target.createTarget", { url: "about:blank" });

	({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
	for (const domain of ["Page", "Runtime", "Network"])
		await send(`${domain}.enable`);
	await commands.size("1200 700");
	await Promise.all([
		new Promise(resolve => waiting.set("Page.loadEventFired", resolve)),
		send("Page.navigate", { url: page }),
	]);
	for (const line of fs.readFileSync(0, "utf8").split("\n")) {
		const [, command, argument] = /^\s*(\S*) ?(.*)/.exec(line);

		if (command)
			await commands[command](argument);
	}
	process.exitCode ??= 0;
	sessionId = undefined;
	send("Browser.close");
}

browser.stdio[4].setEncoding("utf8").on("data", text => {
	const messages = (unread + text).split("\0");

	unread = messages.pop();
	messages.forEach(message => receive(JSON.parse(message)));
});
browser.on("close", () => {
	process.exitCode ??= 1;
	fs.rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
});
main().catch(fail);
