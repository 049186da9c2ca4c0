---Changes to tables that can be taken back, for what lumet notes about a batch that then fails.

---@class lumet.Journal
---@field [integer] { [1]: table, [2]: any, [3]: any }
local Journal = {}
Journal.__index = Journal

---@return lumet.Journal
function Journal.new()
  return setmetatable({}, Journal)
end

---@param target table
---@param key any
---@param value any
function Journal:set(target, key, value)
  self[#self + 1] = { target, key, target[key] }
  target[key] = value
end

function Journal:undo()
  for i = #self, 1, -1 do
    self[i][1][self[i][2]] = self[i][3]
  end
end

---Calls `action(journal, ...)`, and takes its changes back if it fails.
---@param action fun(journal: lumet.Journal, ...)
---@param ... any
function Journal.attempt(action, ...)
  local journal = Journal.new()
  local ok, failure = pcall(action, journal, ...)
  if not ok then
    journal:undo()
    error(failure, 0)
  end
end

return Journal
