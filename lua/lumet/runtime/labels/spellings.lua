---Labels and groups that differ only in letter case, spaces or Unicode form. They may be one thing
---typed in two ways, or two things, so they are refused until the user says which.
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")

local spellings = {}

---@param journal lumet.Journal
---@param seen table<string, string> Each text, under its folded form.
---@param text string
---@param input string
---@param is_class boolean?
function spellings.note(journal, seen, text, input, is_class)
  local folded = core.fold(text)
  local other = seen[folded]
  if not other then
    journal:set(seen, folded, text)
  elseif other ~= text then
    local message =
      "'%s' in %s differs from '%s' only in letter case, spaces, Unicode form or a last full stop; spell them alike, or if they are two, %sgive %s"
    local listing = is_class
      and ("list both in %s or "):format(hints.either("--classes", "classes"))
    local exact = hints.either("--exact-text", "exact_text=true")
    core.fail(
      message:format(text:sub(1, 60), input, other:sub(1, 60), listing or "", exact),
      "shape"
    )
  end
end

---@param journal lumet.Journal
---@param holder table It gets a field `spellings`, which lasts from batch to batch.
---@param input string
---@param texts string[]
function spellings.note_all(journal, holder, input, texts)
  holder.spellings = holder.spellings or {}
  holder.spellings[input] = holder.spellings[input] or {}
  local seen, in_batch = holder.spellings[input], {}
  for _, text in ipairs(texts) do
    if not in_batch[text] then
      in_batch[text] = true
      spellings.note(journal, seen, text, input)
    end
  end
end

return spellings
