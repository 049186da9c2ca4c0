---The greatest squared error among the chosen vertices of a mesh, such as a talking face's lips.
---
---Formula: the mean over frames of `max(|p - y|^2)` over those vertices.
---Inputs: a frame in each row, as (N, vertices, dimensions); weights.
---Options:
---  vertices: the positions of those that count, from 0; by default, all.
---Elsewhere:
---  torchmetrics LipVertexError
---Differences: torchmetrics calls them mouth_map, and drops the frames that only one input has.
local lumet = require("lumet")

local LipVertexError = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { vertices = lumet.optional },
  better = "lower",
})

function LipVertexError:reset()
  lumet.losses.check_options(self.options, { vertices = "list" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function LipVertexError:update(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  lumet.expect(y_true:ndim() == 3, "the meshes must have shape (N, vertices, dimensions)")
  local vertices = self.options.vertices
  if vertices then
    y_true, y_pred = y_true:take(vertices, 1), y_pred:take(vertices, 1)
  end
  return ((y_pred - y_true) ^ 2):sum(2):max(1)
end

return LipVertexError
