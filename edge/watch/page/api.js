// Asking the runner, and the token that it may want.
const TIMEOUT_MS = 10000;
let token = sessionStorage.getItem("token");

function useToken(text) {
  const given = text.trim().split("#token=").at(-1); // the whole link will do too
  token = given.replace(/[^ -~]/g, "?"); // a header holds only ASCII
  sessionStorage.setItem("token", token);
}

function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  useToken(location.hash);
  history.replaceState(null, "", location.pathname); // out of the address bar, bookmarks and the Back button
}

function request(path, { timeout = TIMEOUT_MS, ...options } = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return fetch(path, { headers, signal: AbortSignal.timeout?.(timeout), ...options });
}

const put = (path, data) => request(path, { method: "PUT", body: JSON.stringify(data) });
