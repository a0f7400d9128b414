"""Every node of the pack, in the order of the flow."""

from comfy_api.latest import ComfyExtension, io

from .bundled_prior import DexBundledPrior
from .confidence import ConfidenceMask
from .finishing import DexFinishLayers
from .gains import FitGains
from .load import LoadDensity
from .paint import DexPaintMask
from .projection import ExposureProjection
from .prompts import DexDescribeScenes
from .sampler import DualKSamplerProjected
from .saving import DexSaveLayers
from .separate import DexKnownLayer, DexSeparate
from .split import DexCandidates, DexPickCandidate, DexSplit


class DexExtension(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            DexSeparate,
            LoadDensity,
            ConfidenceMask,
            DexPaintMask,
            DexSplit,
            DexCandidates,
            DexPickCandidate,
            DexKnownLayer,
            FitGains,
            DexBundledPrior,
            DexDescribeScenes,
            DualKSamplerProjected,
            ExposureProjection,
            DexFinishLayers,
            DexSaveLayers,
        ]
