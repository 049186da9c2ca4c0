---Where the binding leaves what it was asked to record.
local core = require("lumet.core")

---@class lumet.Notes
---@field read_at string? See `core.listen`.
---@field sites string[]? See `core.trace`.
local notes = {}

core.set_helper("notes", notes)

return notes
