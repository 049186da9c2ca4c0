---`lumet.classification`: what the scripts of classifiers and rankers share. Each part is loaded
---when it is first used, so that other scripts do not pay for it at start-up.

---@class lumet.Classification: lumet.ClassShapes, lumet.ClassSettings, lumet.ClassReading
---@field outcomes lumet.Outcomes
---@field curves lumet.Curves
---@field queries lumet.Queries
---@field calibration lumet.Calibration
local classification = {}

local NAMED_PARTS = { outcomes = true, curves = true, queries = true, calibration = true }
local MERGED_PARTS = { "shapes", "settings", "reading" }

---@param name any
---@return any
local function find(name)
  if NAMED_PARTS[name] then
    return (require("lumet.families.classification." .. name))
  end
  for _, part in ipairs(MERGED_PARTS) do
    local found = require("lumet.families.classification." .. part)[name]
    if found then
      return found
    end
  end
end

return setmetatable(classification, {
  __index = function(_, name)
    classification[name] = find(name)
    return rawget(classification, name)
  end,
})
