addEventListener("hashchange", render);
addEventListener("keydown", stepByKey);
render();
