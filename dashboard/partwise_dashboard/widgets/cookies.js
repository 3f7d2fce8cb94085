// Does one of three jobs with a cookie. `known` is the value that the server has.

const WATCH_MS = 500;
const IN_USE = ["focus", "pointerdown", "keydown"];

const setHere = (globalThis.partwiseCookies ??= {});
const read = (name) => document.cookie.split("; ").find((pair) => pair.startsWith(`${name}=`))?.split("=")[1];

function keep({ name, value, days }) {
  const lifetime = days ? `; Max-Age=${days * 24 * 3600}` : "";
  const secure = location.protocol === "https:" ? "; Secure" : "";
  document.cookie = `${name}=${value}; Path=/; SameSite=Lax${lifetime}${secure}`;
  setHere[name] = value;
  // Back may bring a page out of the browser's memory, after its session has ended.
  window.onpagehide = (event) => (document.body.hidden = event.persisted);
  window.onpageshow = (event) => event.persisted && location.reload();
}

function reload({ name, known }) {
  const timer = setInterval(() => {
    const current = read(name);
    if (!current || [known, setHere[name], sessionStorage.getItem(name)].includes(current)) return;
    sessionStorage.setItem(name, current); // once is enough, even if a proxy keeps cookies from the server
    location.reload();
  }, WATCH_MS);
  return () => clearInterval(timer);
}

function report({ name, known }, send) {
  const look = () => {
    const current = read(name);
    if (current && current !== known) send("event", { value: (known = current) });
  };
  const listening = new AbortController();
  for (const type of IN_USE) addEventListener(type, look, { capture: true, signal: listening.signal });
  return () => listening.abort();
}

export default ({ data, setTriggerValue }) => ({ keep, reload, report })[data.job](data, setTriggerValue);
