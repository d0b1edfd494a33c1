// Opens an address in a new browser, signs in to hosted-server.js, and prints the text of the last page.
// A gateway's link also takes the name of the person who proves who they are.
import { launch } from "./browser.js";

const [executablePath, address, account, person] = process.argv.slice(2);
const browser = await launch(executablePath);
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(address);
  const [refusal, consent] = [page.getByRole("alert"), page.getByRole("button", { name: "Sign in to" })];
  if (person) {
    await page.getByRole("button", { name: "Use single sign-on" }).click();
    await page.getByLabel("Account").fill(person);
    await page.getByRole("button", { name: "Continue" }).click();
    await refusal.or(consent).waitFor();
    if (await consent.isVisible()) await consent.click();
  }
  const field = page.getByLabel("Hosted account");
  await refusal.or(field).waitFor();
  if (await field.isVisible()) {
    await field.fill(account);
    await page.getByRole("button", { name: "Allow" }).click();
    await page.waitForURL((url) => url.hostname === "127.0.0.1");
  }
  console.log(await page.locator("body").innerText());
} finally {
  await browser.close();
}
