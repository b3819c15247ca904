// With ?handout in its address, a chapter leaves out its solutions, on screen and in print.
addEventListener("DOMContentLoaded", () => {
  const solutions = document.querySelectorAll("article .solution");
  if (solutions.length === 0) return;
  const note = document.createElement("p");
  note.className = "handout d-print-none";
  if (new URLSearchParams(location.search).has("handout")) {
    for (const solution of solutions) solution.remove();
    note.innerHTML = `<b>This is a handout:</b> the chapter without its solutions, ready to print.
      <a href="?">Put the solutions back.</a>`;
    document.querySelector("article h1").after(note);
  } else {
    note.innerHTML = `To print the chapter without its solutions,
      <a href="?handout">open it as a handout</a>.`;
    // A page with no section of exercises has them among its text, so there the note goes last.
    const first = document.querySelector("#exercises .exercise");
    if (first) first.before(note);
    else document.querySelector("article").append(note);
  }
});
