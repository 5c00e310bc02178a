import { defineConfig } from "vite";

export default defineConfig({
  // Relative, because a proxy may serve the page under any path.
  base: "./",
  build: {
    outDir: "../termbus_gateway/static",
    emptyOutDir: true,
    // The Content-Security-Policy allows no font in a data: URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1200,
    license: { fileName: "licenses.md" },
  },
});
