// From the service's files to what the stage can show: `frames`, or a `url` to play.

const LONGEST_SIDE = 1600;
const MOST_MORPH_PIXELS = 48e6;
const ZIP_END_BYTES = 22;

export const playsMp4 = document.createElement("video").canPlayType('video/mp4; codecs="avc1.64001f"') !== "";

export function decodeStill(blob) {
  return decodeFrames([blob]);
}

export async function decodeMorph(zip) {
  return decodeFrames(await unzip(zip));
}

export function decodeClip(blob) {
  const url = URL.createObjectURL(blob);
  return { url, close: () => URL.revokeObjectURL(url) };
}

/** `width` and `height` are the files'. Large frames are held smaller. */
async function decodeFrames(files) {
  const frames = [];
  let width, height;
  for (const file of files) {
    const whole = await createImageBitmap(file);
    ({ width, height } = whole);
    const scale = Math.min(LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_MORPH_PIXELS / (files.length * width * height)));
    const [resizeWidth, resizeHeight] = [width, height].map((side) => Math.ceil(side * scale));
    frames.push(scale < 1 ? await createImageBitmap(whole, { resizeWidth, resizeHeight, resizeQuality: "high" }) : whole);
    if (scale < 1) whole.close();
  }
  return { frames, width, height, close: () => frames.forEach((frame) => frame.close()) };
}

/** The service's zips have no compression and no comment. */
async function unzip(blob) {
  const bytes = new DataView(await blob.arrayBuffer());
  const [short, long] = [(at) => bytes.getUint16(at, true), (at) => bytes.getUint32(at, true)];
  const end = blob.size - ZIP_END_BYTES;
  const files = [];
  for (let entry = long(end + 16); files.length < short(end + 10); ) {
    const header = long(entry + 42);
    const start = header + 30 + short(header + 26) + short(header + 28);
    files.push(blob.slice(start, start + long(entry + 20)));
    entry += 46 + short(entry + 28) + short(entry + 30) + short(entry + 32);
  }
  return files;
}
