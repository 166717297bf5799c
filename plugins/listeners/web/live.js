// Keeps a page current: fetches it again, replaces the elements that are marked `data-live`, and
// appends to the log. The server does all rendering, and each page is whole without this script.
"use strict";

const PAGE_INTERVAL = 5000;
const LOG_INTERVAL = 1000;
const PATIENCE = 30000;
const MAX_LOG_CHARACTERS = 2000000;

const log = document.getElementById("log");

async function fetchPage(address) {
  // fetch() refuses an address with a password in it, which the page's own may have.
  const url = new URL(address, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE) });

  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function replaceLiveElements(page) {
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);

    if (fresh && !fresh.isEqualNode(old)) old.replaceWith(fresh);
  }
}

function appendToLog(part) {
  const wasAtEnd = innerHeight + scrollY >= document.documentElement.scrollHeight - 40;

  // Each part names the attempt that it begins in.
  for (const heading of part.querySelectorAll("[data-attempt]"))
    if (log.querySelector(`[data-attempt="${heading.dataset.attempt}"]`)) heading.remove();
  log.append(...part.childNodes);

  for (let excess = log.textContent.length - MAX_LOG_CHARACTERS; excess > 0; ) {
    excess -= log.firstChild.textContent.length;
    log.firstChild.remove();
    log.classList.add("shortened");
  }
  if (wasAtEnd) scrollTo(0, document.documentElement.scrollHeight);
}

// An update would take away what the visitor has selected, or has reached with the keyboard.
function isInUse() {
  return !log && (String(getSelection()) !== "" || document.querySelector("main :focus-visible"));
}

async function update() {
  const end = document.getElementById("end");

  try {
    if (!document.hidden && !isInUse()) {
      const page = await fetchPage(log ? end.dataset.next : location.search);

      replaceLiveElements(page);
      if (log) appendToLog(page.getElementById("log"));
      document.getElementById("offline").hidden = true;
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
  planUpdate(true);
}

// The long log of a run that had ended before the page was opened is read on by hand.
function planUpdate(isFollowing) {
  const state = document.getElementById("end")?.dataset.state;

  if (!log) setTimeout(update, PAGE_INTERVAL);
  else if (state === "live" || (state === "more" && isFollowing)) setTimeout(update, LOG_INTERVAL);
}

if (document.querySelector("main [data-live]"))
  planUpdate(document.getElementById("end")?.dataset.running !== undefined);
