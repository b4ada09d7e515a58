addEventListener("hashchange", () => render());
addEventListener("focusin", ({ target }) => requestAnimationFrame(() => bringIntoScroller(target)));
// The browser would scroll before the page is drawn. After a reload it does the job well.
addEventListener("pageshow", () => (history.scrollRestoration = "manual"));
addEventListener("pagehide", () => (history.scrollRestoration = "auto"));
addEventListener("keydown", stepByKey);
render();
