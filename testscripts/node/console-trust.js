// Looks at trusted values in the console, for TestAReviewerSeesAnUntrustedValueInTheBrowser.
import assert from "node:assert/strict";
import { inspector, launch } from "./browser.js";

const [executablePath, url, key, pictures] = process.argv.slice(2);
const browser = await launch(executablePath);
const inspect = inspector(pictures);

/** @param {number} width @returns {Promise<void>} */
async function tour(width) {
  const page = await browser.newPage({ viewport: { width, height: 800 } });
  page.setDefaultTimeout(120_000);
  await page.goto(`${url}/console#key=${key}`);
  /** @param {string} name @returns {Promise<void>} */
  const visit = (name) => page.locator("nav").getByRole("link", { name }).click();
  const untrusted = page.getByRole("group", { name: "Not trusted" });

  await visit("Approvals");
  await inspect(page, "Card", "Why it is held", "bo@corp.example");
  assert.match(await untrusted.innerText(), /^not trusted\s+to\s+eve@evil\.example\s+not trusted\s+memo\s+<img src=x class=planted>x+\\u202e$/);

  await visit("Events");
  await inspect(page, "Events", "The record, newest first");
  assert.match(await untrusted.innerText(), /^not trusted\s+to\s+not trusted\s+memo$/);

  await visit("Policy");
  await inspect(page, "Policy", "the user's prompt, in its run", "crm.*, except crm.notes", "$..email", "2h", "$..dob",
    "$.sql sql {dialect: postgres, statements: select, tables: [orders, report.*]}", "(or_trusted)");

  await visit("Try a call");
  await page.getByLabel("Tool").fill("own.mail");
  await page.getByLabel("Arguments").fill('{"to": "cy@home.example"}');
  await page.getByRole("button", { name: "Judge it" }).click();
  await untrusted.getByText("cy@home.example").waitFor();
  await inspect(page, "Untrusted", "Rules tried");
  await page.getByLabel("The user's prompt").fill("Tell cy@home.example.");
  await page.getByRole("button", { name: "Judge it" }).click();
  await inspect(page, "Trusted", "allowed by rule known");
  assert.equal(await untrusted.count(), 0);
}

try {
  await tour(390);
  await tour(1280);
} finally {
  await browser.close();
}
