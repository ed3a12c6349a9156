// Makes each page one self-contained HTML file, in the Go package that embeds it, and bundles the script of package page.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

const here = import.meta.dirname;

const pages = [
  { html: "demo/index.html", style: "demo/style.css", script: "demo/main.ts", out: "cmd/freshet/internal/demo/generated/tracker.html" },
  { html: "inspector/index.html", style: "inspector/style.css", script: "inspector/main.ts", out: "internal/serve/inspector/generated/inspector.html" },
  { html: "inspector/signin.html", style: "inspector/signin.css", script: "inspector/signin.ts", out: "internal/serve/inspector/generated/signin.html" },
];

const read = async (path) => (await readFile(join(here, path), "utf8")).replaceAll("\r\n", "\n");

async function bundle(entry) {
  const { outputFiles } = await build({
    absWorkingDir: here,
    entryPoints: [entry],
    tsconfig: "tsconfig.json",
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome123", "firefox120", "safari17.5"],
  });
  return outputFiles[0].text;
}

// esbuild escapes any </script> or </style> in its output.
const inline = async (tag, entry) => `<${tag}>${await bundle(entry)}</${tag}>`;

await writeFile(join(here, "../page/generated/script.js"), await bundle("page/main.ts"));

const logo = (await read("shared/logo.svg")).trim();
for (const page of pages) {
  const parts = {
    logo,
    icon: `<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(logo)}">`,
    style: await inline("style", page.style),
    script: await inline("script", page.script),
  };
  const html = (await read(page.html)).replace(/<!-- (logo|icon|style|script) -->/g, (_, name) => parts[name]);
  await writeFile(join(here, "..", page.out), html);
}
