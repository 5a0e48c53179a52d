// Frames that the reviewer opens, and pieces cut from them.
import { frames } from "rail/run.js";
import { intersection, padded, sizeOf } from "ui/boxes.js";
import { element } from "ui/dom.js";
import { baseName } from "ui/text.js";

const [SAMPLES, SAMPLE_BYTES] = [4, 2048];
const KEPT_PX = 320; // the longer side of a picture that is stored with a verdict

/** The same hash as `frame_digest` gives. */
async function fingerprintOf(file) {
  const samples = Array.from({ length: SAMPLES }, (_, n) => {
    const start = Math.floor((file.size * (2 * n + 1)) / (2 * SAMPLES));
    return file.slice(start, start + SAMPLE_BYTES);
  });
  const bytes = await new Blob([`${file.size} None`, ...samples]).arrayBuffer();
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 8);
  return [...hash].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function decoded(src) {
  const image = element("img", { src });
  await image.decode();
  return image;
}

/** A whole frame as a piece. Throws a message for the user if the file is not one of this run. */
export async function pieceFromFile(file) {
  const fingerprint = await fingerprintOf(file);
  const frame = frames.find(
    (f) => f.fingerprint === fingerprint && baseName(f.frame) === file.name,
  );
  if (!frame) throw new Error(`${file.name} is not a frame of this inspection.`);
  const image = await decoded(URL.createObjectURL(file)).catch(() => {
    throw new Error(`This browser cannot show ${file.name}. Give the defect's place instead.`);
  });
  const at = [0, 0, image.naturalWidth, image.naturalHeight];
  return { frame, href: image.src, at, raw: at };
}

/** A small copy of the part of `piece` around `xyxy`. */
export async function pieceAround(piece, xyxy) {
  const image = await decoded(piece.href);
  const at = intersection(padded(xyxy, 80), piece.at);
  const zoom = Math.min(1, KEPT_PX / Math.max(...sizeOf(at)));
  const [width, height] = sizeOf(at).map((side) => Math.ceil(side * zoom));
  const pen = element("canvas", { width, height }).getContext("2d");
  pen.scale(zoom, zoom);
  const source = piece.raw ?? piece.at;
  pen.drawImage(image, source[0] - at[0], source[1] - at[1], ...sizeOf(source));
  return { href: pen.canvas.toDataURL("image/jpeg", 0.85), at, raw: piece.raw && at };
}
