---Walks over a metric's `self`: to take it back after a failure, and to keep its tensors.
local core = require("lumet.core")

local type, next, keep = type, next, core.keep

---A copy of each table and buffer in the state, under the original.
---@alias lumet.Snapshot table<table|lumet.Buffer, table|lumet.Buffer>

local NUMBERS_PER_ENTRY = 32 -- copying this many from a buffer costs about as much as one entry

local state = {}

---@param root table
---@param budget number The most entries to copy.
---@return lumet.Snapshot? snapshot Nil if the state is larger.
function state.snapshot(root, budget)
  local copies = { [root] = {} }
  local queue, queued, original = nil, 0, root
  while original do
    local copy = copies[original]
    for key, value in next, original do
      copy[key] = value
      budget = budget - 1
      local kind = type(value)
      if kind == "table" and not copies[value] then
        copies[value], queue, queued = {}, queue or {}, queued + 1
        queue[queued] = value
      elseif kind == "userdata" and getmetatable(value) == "lumet.Buffer" then
        budget = budget - #value / NUMBERS_PER_ENTRY
        copies[value] = budget >= 0 and core.buffer(value) or nil
      end
      if budget < 0 then
        return nil
      end
    end
    original, queued = queue and queue[queued], queued - 1
  end
  return copies
end

---@param snapshot lumet.Snapshot
function state.restore(snapshot)
  for original, copy in next, snapshot do
    if type(original) == "table" then
      for key in next, original do
        rawset(original, key, nil)
      end
      for key, value in next, copy do
        rawset(original, key, value)
      end
    else
      for i = 0, #original - 1 do
        original[i] = copy[i]
      end
    end
  end
end

---Has every tensor in the state computed, detached, and moved out of the host's memory.
---@param root table
---@return number entries The size of the state, as `snapshot` counts it.
function state.settle(root)
  local seen, queue, queued, entries = nil, nil, 0, 0
  local current = root
  while current do
    for key, value in next, current do
      entries = entries + 1
      local kind = type(value)
      if kind == "userdata" then
        local replacement = keep(value)
        if replacement then
          rawset(current, key, replacement)
        elseif getmetatable(value) == "lumet.Buffer" then
          entries = entries + #value / NUMBERS_PER_ENTRY
        end
      elseif kind == "table" then
        seen, queue = seen or { [root] = true }, queue or {}
        if not seen[value] then
          seen[value], queued = true, queued + 1
          queue[queued] = value
        end
      end
      if type(key) == "userdata" then
        core.own(key)
      end
    end
    current, queued = queue and queue[queued], queued - 1
  end
  return entries
end

return state
