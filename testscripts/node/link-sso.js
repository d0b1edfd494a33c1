// Follows Alice's link, and then ends her sign-in in the console, for TestALinkWithSingleSignOnInTheBrowser.
import assert from "node:assert/strict";
import { inspector, launch } from "./browser.js";

const [executablePath, link, pictures] = process.argv.slice(2);
const browser = await launch(executablePath);
const inspect = inspector(pictures);
const inConsole = new URL("/console#/servers", link).href;

/** @param {string} address @param {string} account @param {number} width @returns {Promise<import("playwright-core").Page>} */
async function openAs(address, account, width = 1280) {
  const page = await browser.newPage({ viewport: { width, height: 800 } });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", assert.ifError);
  page.on("console", (message) => assert.doesNotMatch(message.text(), /Content Security Policy/));
  await page.goto(address);
  await page.getByRole("button", { name: "Use single sign-on" }).click();
  await page.getByLabel("Account").fill(account);
  await page.getByRole("button", { name: "Continue" }).click();
  return page;
}

try {
  const bob = await openAs(link, "bob");
  await bob.getByRole("alert").getByText("made for someone else").waitFor();
  await bob.screenshot({ path: `${pictures}/Another.png` });

  const alice = await openAs(link, "alice", 390);
  await inspect(alice, "Consent", "alice@corp.example", "engineering-agents", "read");
  await alice.getByRole("button", { name: "Sign in to wiki" }).click();
  await inspect(alice, "Done", "You are signed in to wiki");
  await alice.goto(inConsole);
  await alice.getByRole("heading", { name: "Sign in" }).waitFor();

  const erin = await openAs(inConsole, "erin");
  await erin.getByRole("link", { name: "alice@corp.example" }).click();
  await inspect(erin, "Servers", "each person signs in: 1 sign-in", "Sign out of every server");
  erin.once("dialog", (dialog) => dialog.accept());
  await erin.getByRole("button", { name: "Sign out of every server" }).click();
  await inspect(erin, "SignedOut", "alice@corp.example is signed out of wiki.", "No sign-in fits.");
  await erin.goto(inConsole.replace("servers", "events?kind=sign_in"));
  await inspect(erin, "Events", "signed out", "by erin@corp.example");
} finally {
  await browser.close();
}
