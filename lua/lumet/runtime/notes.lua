---Where the binding leaves what it was asked to record, and a pass what operations need to know.
local core = require("lumet.core")

---@class lumet.Notes
---@field read_at string? See `core.listen`.
---@field wants_hessian boolean? Whether the loss that is running will be differentiated twice.
---@field stand_ins table<string, function>? While a script is lowered; see `core.lower`.
---@field sites string[]? See `core.trace`.
---@field keys_of_by table<any, boolean> The keys that any `By` has given.
local notes = { keys_of_by = setmetatable({}, { __mode = "k" }) }

core.set_helper("notes", notes)

return notes
