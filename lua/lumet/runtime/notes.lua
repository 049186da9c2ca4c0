---Where the binding leaves what it was asked to record, and a pass what operations need to know.
local core = require("lumet.core")

---@class lumet.Notes
---@field read_at string? See `core.listen`.
---@field wants_hessian boolean? Whether the loss that is running will be differentiated twice.
---@field stand_ins table<string, function>? While a script is lowered; see `core.lower`.
---@field sites string[]? See `core.trace`.
local notes = {}

core.set_helper("notes", notes)

return notes
