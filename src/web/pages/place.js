// Where the visitor is: #/PAGE?NAME=VALUE. Every choice worth sharing is in the address.
import { useEffect, useState } from "./view.js";

function readPlace() {
  const [, page, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return { ...Object.fromEntries(new URLSearchParams(query)), page };
}

/** The address of a place. Empty choices are left out. */
export function link({ page = "", ...choices }) {
  const query = new URLSearchParams(
    Object.entries(choices).filter(([, value]) => value != null && value !== ""),
  );
  return `#/${page}${query.size > 0 ? "?" : ""}${query}`;
}

/** Changes some choices of this page, with no new step in the browser's history. */
export function choose(choices) {
  location.replace(link({ ...readPlace(), ...choices }));
}

export function usePlace() {
  const [place, setPlace] = useState(readPlace);
  useEffect(() => {
    const follow = () => setPlace(readPlace());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return place;
}

export function useTitle(title) {
  useEffect(() => {
    document.title = `${title} · Bora`;
  }, [title]);
}
