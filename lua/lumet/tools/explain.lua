---`lumet.explain` and `lumet run --explain`: what the engine runs, with the scripts' lines.
local core = require("lumet.core")
local text = require("lumet.tools.report.text")

local MOST_LINES = 400

local explain = {}

---Puts each line's place in the script at its end, and a count in place of repeats.
---@param recorded string
---@return string
local function readable(recorded)
  local rows, places, width = {}, core.places(), 0
  for what, line in recorded:gmatch("([^\n]*)\t(%d+)\n") do
    local last, place = rows[#rows], (places[tonumber(line)] or ""):sub(1, -3)
    if last and last.what == what and last.place == place then
      last.times = last.times + 1
    else
      rows[#rows + 1], width = { what = what, place = place, times = 1 }, math.max(width, #what)
    end
  end
  local lines = {}
  for i = 1, math.min(#rows, MOST_LINES) do
    local row = rows[i]
    local repeats = row.times > 1 and (" (%d times)"):format(row.times) or ""
    lines[i] = (row.what .. (" "):rep(width + 2 - #row.what) .. text.plain(row.place) .. repeats):gsub(
      " +$",
      ""
    )
  end
  lines[#lines + 1] = #rows > MOST_LINES and "and more" or nil
  return #lines > 0 and table.concat(lines, "\n") or "nothing was left to compute"
end

---@param subject lumet.Tensor|function|number
function explain.print(subject)
  core.flush()
  local outer = core.record(true)
  local ok, failure = pcall(function()
    local value = subject
    if type(subject) == "function" then
      value = subject()
    end
    ---@cast value any
    if type(value) == "userdata" and value:size() > 0 then
      core.describe(value, 0)
    end
    core.flush()
  end)
  local recorded = core.record(outer ~= nil) --[[@as string]]
  if not ok then
    error(failure, 0)
  end
  local advice = recorded == ""
      and type(subject) ~= "function"
      and "; to see how a small or finished value is made, give a function that makes it"
    or ""
  core.print(readable(recorded) .. advice)
end

local counts, usual, batches = {}, nil, 0

---To be called after each batch of a run. Only the commonest of a few ways is kept.
function explain.note_batch()
  local recorded = core.record(true) --[[@as string]]
  batches = batches + 1
  if counts[recorded] or batches <= 16 then
    counts[recorded] = (counts[recorded] or 0) + 1
    usual = counts[recorded] > (counts[usual] or 0) and recorded or usual
  end
end

---To be called once the run's result has been read.
function explain.print_run()
  local of_result = core.record(false) --[[@as string]]
  if usual then
    core.print(("update, in %d of %d batches:\n%s"):format(counts[usual], batches, readable(usual)))
  end
  core.print("result:\n" .. readable(of_result))
end

return explain
