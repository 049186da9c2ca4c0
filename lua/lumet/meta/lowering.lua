---@meta
---What lua/lumet/lowering needs from the core.

---@class lumet.Core
local core = {}

---What a tensor is made by. Its list part holds the inputs.
---@class lumet.Recipe
---@field [integer] lumet.Tensor
---@field id integer
---@field op string "constant" if it has its values, and "value" for a placeholder.
---@field kind "math"|"choice"|"test"|"logic"|"block"
---@field dtype string
---@field reads string The dtype in which it takes its first input.
---@field shape integer[]
---@field is_symbolic boolean
---@field axis integer This and the next four are for operations along an axis; see lm_block.
---@field extent integer
---@field length integer
---@field inner integer
---@field flag integer
---@field offset integer This and the next two are for windows; see lm_window.
---@field sources integer[]
---@field steps integer[]

---While it is on, nodes keep their recipes, and `notes.stand_ins` take the place of the core's functions.
---@param on boolean
---@return boolean has_read Whether a placeholder's values were asked for since the last call.
function core.lower(on) end

---Whether results with no axes stay tensors.
---@param on boolean
function core.keep_scalars(on) end

---Whether gradient rules are being applied to a gradient.
---@param on boolean
function core.take_curvature(on) end

---A tensor that has no values.
---@param shape integer[]
---@param dtype string
---@return lumet.Tensor
function core.placeholder(shape, dtype) end

---@param x lumet.Operand
---@return lumet.Recipe
function core.node(x) end

---@return table<string, string> kinds Of the engine's operations, by name.
function core.primitives() end
