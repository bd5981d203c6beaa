import { defineConfig } from "vite";

export default defineConfig({
  // A proxy may serve the pages under any path.
  base: "./",
  build: { target: "es2024", reportCompressedSize: false },
});
