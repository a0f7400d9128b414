// Shows what dex's nodes report, and lets Load Density upload any kind of scan.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";

const REPORT_LINES = {
  LoadDensity: 5,
  ConfidenceMask: 3,
  FitGains: 2,
  ExposureProjection: 3,
  DexCandidates: 5,
  DexDescribeScenes: 5,
  DexKnownLayer: 3,
  DexPaintMask: 3,
  DexSaveLayers: 3,
  DexSeparate: 5,
  DexSplit: 2,
};
const LINE_HEIGHT = 15;

const widgetNamed = (node, name) => node.widgets?.find((widget) => widget.name === name);

function addReport(node, lines) {
  const box = document.createElement("div");
  box.className = "dex-report";
  box.style.cssText = `font: 12px/${LINE_HEIGHT}px sans-serif; white-space: pre-wrap; overflow: auto; color: var(--input-text)`;
  const height = () => lines * LINE_HEIGHT + 20;
  // Not stored in the workflow and not sent to the server: each has its own switch.
  const widget = node.addDOMWidget("report", "dex_report", box, {
    serialize: false,
    getMinHeight: height,
    getMaxHeight: height,
  });
  widget.serialize = false;

  const onExecuted = node.onExecuted;
  node.onExecuted = function (shown) {
    onExecuted?.apply(this, arguments);
    box.textContent = shown?.text?.join("\n") ?? "";
    // While `image` names marks made on another frame, the mask editor would open that frame.
    const painting = widgetNamed(this, "image");
    if (painting && shown?.stale?.includes(painting.value)) painting.value = "";
  };
}

async function uploadScan(node, file) {
  const body = new FormData();
  body.append("image", file);
  const response = await api.fetchApi("/upload/image", { method: "POST", body });
  if (!response.ok) {
    const detail = `${file.name}: ${response.statusText}. Copy it into ComfyUI's input folder and press R.`;
    app.extensionManager.toast.add({ severity: "error", summary: "Upload failed", detail });
    return;
  }
  const { name } = await response.json();
  const scan = widgetNamed(node, "scan");
  if (!scan.options.values.includes(name)) scan.options.values.push(name);
  scan.value = name;
  scan.callback?.(name);
}

// The stock button offers only PNG, JPEG and WebP, which leaves out TIFF and raw scans.
function acceptAnyScan(node) {
  widgetNamed(node, "upload").callback = () => {
    const picker = Object.assign(document.createElement("input"), { type: "file" });
    picker.onchange = () => uploadScan(node, picker.files[0]);
    picker.click();
  };
}

// Workflows store widgets by position. The editor adds its upload button last, so widgets that came later must follow it.
function moveToEnd(node, name) {
  node.widgets.push(...node.widgets.splice(node.widgets.indexOf(widgetNamed(node, name)), 1));
}

app.registerExtension({
  name: "dex",
  nodeCreated(node) {
    if (node.comfyClass === "DexSeparate") moveToEnd(node, "split_anyway");
    if (node.comfyClass in REPORT_LINES) addReport(node, REPORT_LINES[node.comfyClass]);
    if (node.comfyClass === "LoadDensity") acceptAnyScan(node);
  },
});
