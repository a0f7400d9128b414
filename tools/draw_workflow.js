// Runs in ComfyUI's page: builds one recipe of workflow_recipes.py on the canvas, and returns both saved forms.
async ({ note, groups }) => {
  const GAP = 30, TITLE = 30, GROUP_TITLE = 50, NOTE_HEIGHT = 170;
  // Width, and height kept free for previews or text. A graph over 2400 wide opens too small to show its text.
  const ROOM = {
    CLIPTextEncode: [300, 40],
    ConfidenceMask: [280, 220],
    DexBundledPrior: [225, 0],
    DexCandidates: [380, 300],
    DexDescribeScenes: [320, 60],
    DexKnownLayer: [460, 340],
    DexPaintMask: [330, 260],
    DexSaveLayers: [410, 560],
    DexSeparate: [560, 400],
    DexSplit: [280, 230],
    DualKSamplerProjected: [270, 220],
    ExposureProjection: [380, 290],
    FitGains: [225, 0],
    LoadDensity: [320, 270],
    VAEDecode: [280, 0],
    VAEEncode: [160, 0],
  };
  const { app, LiteGraph } = window;
  const graph = app.graph;
  graph.clear();

  const made = {};
  let x = 0;
  for (const [index, [title, columns]] of Object.entries(groups).entries()) {
    const left = x;
    let bottom = 0;
    x += GAP / 2;
    for (const column of columns) {
      const width = Math.max(...column.map(({ kind }) => ROOM[kind]?.[0] ?? 300));
      let y = GROUP_TITLE + TITLE;
      for (const recipe of column) {
        const node = graph.add(LiteGraph.createNode(recipe.kind, recipe.title ?? undefined));
        if (recipe.models) node.properties.models = recipe.models;
        node.pos = [x, y];
        node.setSize([width, node.computeSize()[1] + (ROOM[recipe.kind]?.[1] ?? 0)]);
        made[recipe.key] = node;
        y += node.size[1] + GAP + TITLE;
      }
      bottom = Math.max(bottom, y - TITLE - GAP / 2);
      x += width + GAP;
    }
    const group = new LiteGraph.LGraphGroup(`${index + 1}. ${title}`);
    graph.add(group);
    group.pos = [left, 0];
    group.size = [x - GAP / 2 - left, bottom];
  }

  for (const { key, inputs } of Object.values(groups).flat(2)) {
    const node = made[key];
    // A seed that stays put lets ComfyUI reuse what has not changed.
    for (const widget of node.widgets ?? []) if (widget.name === "control_after_generate") widget.value = "fixed";
    for (const [name, value] of Object.entries(inputs)) {
      const [, source, output] = /^@(\w+)\.(\w+)$/.exec(value) ?? [];
      if (!source) node.widgets.find((widget) => widget.name === name).value = value;
      else if (!made[source].connect(output, node, name)) throw new Error(`${value} does not fit ${key}.${name}`);
    }
  }

  const sign = graph.add(LiteGraph.createNode("MarkdownNote", "How to use"));
  sign.widgets[0].value = note.replace(/^(?=.)/gm, "### "); // Plain text is too small to read when all is in view.
  sign.pos = [0, -NOTE_HEIGHT - GAP];
  sign.setSize([900, NOTE_HEIGHT]);
  return app.graphToPrompt();
};
