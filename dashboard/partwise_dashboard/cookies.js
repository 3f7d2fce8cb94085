// Sets a cookie or, given no value, reloads the page when the cookie is not the one that the server knows.

const WATCH_MS = 500;

export default function ({ data: { name, value, days, known } }) {
  const setHere = (globalThis.partwiseCookies ??= {});
  if (value) {
    const lifetime = days ? `; Max-Age=${days * 24 * 3600}` : "";
    const secure = location.protocol === "https:" ? "; Secure" : "";
    document.cookie = `${name}=${value}; Path=/; SameSite=Lax${lifetime}${secure}`;
    setHere[name] = value;
    return;
  }
  const timer = setInterval(() => {
    const current = document.cookie.split("; ").find((pair) => pair.startsWith(`${name}=`))?.split("=")[1];
    if (!current || [known, setHere[name], sessionStorage.getItem(name)].includes(current)) return;
    sessionStorage.setItem(name, current); // once is enough, even if a proxy keeps cookies from the server
    location.reload();
  }, WATCH_MS);
  return () => clearInterval(timer);
}
