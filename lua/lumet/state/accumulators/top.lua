---`Top`: the highest scores so far, and what goes with them.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")

local ops = core.methods

---@class lumet.Top
---@field package most integer
---@field package seen integer How many rows have been offered.
---@field package scores lumet.Tensor? Descending.
---@field package rows lumet.Tensor? Their numbers.
---@field package payload lumet.Column? Packed.
---@field merge fun(self: lumet.Top, other: lumet.Top)
local Top = {}
Top.__index = Top

---@param self lumet.Top
---@param more { seen: integer, scores: lumet.Tensor?, rows: lumet.Tensor?, payload: any }
local function absorb(self, more)
  if more.scores and self.scores and (more.payload == nil) ~= (self.payload == nil) then
    core.fail("give a payload every time, or never")
  elseif more.scores then
    local function joined(kept, new)
      return kept and layout.concat({ kept, new }) or new
    end
    local scores = joined(self.scores, more.scores)
    local best, order = scores:topk(math.min(self.most, #scores))
    self.payload = more.payload and layout.take(joined(self.payload, more.payload), order)
    self.rows = joined(self.rows, more.rows + self.seen):take(order):astype("int64")
    self.scores = best
  end
  self.seen = self.seen + more.seen
end

---Offers a score for each row, with any column as its payload. A row with weight 0 is passed over.
---@type fun(self: lumet.Top, scores: lumet.Operand, payload?: lumet.Column, weight?: lumet.Operand)
Top.add = core.public("add", function(self, scores, payload, weight)
  if getmetatable(self) ~= Top then
    core.fail("call it with a colon, as in self.worst:add(scores)")
  end
  scores = core.stored(core.tensor(scores)):detach()
  if scores:ndim() > 0 and scores:size() ~= #scores then
    core.fail("it takes one score for each row; reduce them first, as in x:mean(-1)", "shape")
  end
  scores = scores:flatten()
  payload = payload ~= nil and require("lumet.columns.reading").column(payload, "the payload")
    or nil
  if payload ~= nil and (not layout.kind(payload) or layout.length(payload) ~= #scores) then
    core.fail(("the payload needs a row for each of the %d scores"):format(#scores), "shape")
  end
  local rows = core.iota(#scores, 0)
  rows = weight and rows:filter(core.line_up(weight, rows) * core.full(#rows, 1)) or rows
  local best, order = (weight and scores:take(rows) or scores):topk(math.min(self.most, #rows))
  rows = ops.take(rows, order)
  absorb(self, {
    seen = #scores,
    scores = #rows > 0 and best or nil,
    rows = rows,
    payload = payload and layout.pack(layout.take(payload, rows)),
  })
end)

---The scores, descending, and their payload; or with none, their row numbers, counting from 0.
---@return lumet.Tensor scores
---@return lumet.Column payload
function Top:value()
  core.note_fetching()
  local beside = self.payload and layout.unpack(self.payload) or self.rows
  return self.scores or core.full(0, 0), beside or core.full(0, 0, "int64")
end

local top = {}

---The k highest scores. Of a tie, the earlier row stays, and NaN is the highest.
---@type fun(k: integer): lumet.Top
top.Top = core.public("Top", function(k)
  if type(k) ~= "number" or not (k >= 1 and k <= 2 ^ 48) or k % 1 ~= 0 then
    core.fail(("it takes the number of scores to keep, 1 or more, not %s"):format(tostring(k)))
  end
  return setmetatable({ most = math.floor(k), seen = 0 }, Top)
end, 1)

---@type lumet.Family
top.family = {
  class = Top,
  make = function(packed)
    return top.Top(packed.setting --[[@as integer]])
  end,
  pack = function(self)
    local packed = { kind = "Top", setting = self.most, seen = self.seen }
    packed.scores, packed.rows, packed.payload = self.scores, self.rows, self.payload
    return packed
  end,
  absorb = absorb --[[@as function]],
}

return top
