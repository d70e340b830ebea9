// Reads what packing.py wrote.

export async function unpack(base64) {
  const text = atob(base64);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();

  const jsonLength = new DataView(buffer).getUint32(0, true);
  const json = new TextDecoder().decode(new Uint8Array(buffer, 4, jsonLength));
  const bytes = new Uint8Array(buffer, 4 + jsonLength);
  return JSON.parse(json, (_, value) => {
    if (value?.$column) return decodeColumn(bytes, value.$column);
    return value?.$table ? JSON.parse(value.$table) : value;
  });
}

function decodeColumn(bytes, { offset, length, planes, base, step }) {
  const values = new Float64Array(length);
  let code = 0;
  for (let i = 0; i < length; i++) {
    // Arithmetic rather than bit operations, which stop at 32 bits.
    let unsigned = 0;
    for (let plane = planes - 1; plane >= 0; plane--) {
      unsigned = unsigned * 256 + bytes[offset + plane * length + i];
    }
    code += unsigned % 2 ? -(unsigned + 1) / 2 : unsigned / 2;
    values[i] = code ? (code + base) * step : NaN;
  }
  return values;
}
