---The findings of a check, as text.
local suggest = require("lumet.suggest")

local MARGIN = (" "):rep(11)

local report = {}

---@param value any
---@return string
local function show(value)
  if type(value) == "number" then
    return value ~= value and "NaN" or ("%.10g"):format(value)
  elseif type(value) ~= "table" then
    return value == nil and "absent" or tostring(value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = show(item)
  end
  for _, name in ipairs(suggest.names(value)) do
    items[#items + 1] = ("%s = %s"):format(name, show(value[name]))
  end
  return "{ " .. table.concat(items, ", ") .. " }"
end

---@param law lumet.Law
---@param rows lumet.Rows
---@param breach lumet.Breach
---@return string
function report.describe(law, rows, breach)
  local lines = {}
  for i, input in ipairs(law.whole and {} or rows:named()) do
    lines[i] = ("%s = %s"):format(input[1], show(input[2]))
  end
  lines[#lines + 1] = ("%s: %s"):format(breach[1], show(breach[2]))
  lines[#lines + 1] = ("%s: %s%s"):format(
    breach[3],
    breach.raised and "an error: " or "",
    show(breach[4])
  )
  if not (breach.raised and tostring(breach[4]):find("\n  fix: ", 1, true)) then
    lines[#lines + 1] = "fix: " .. (breach.fix or law.fix)
  end
  return table.concat(lines, "\n")
end

---@param title string
---@param findings lumet.Finding[]
---@return string
function report.text(title, findings)
  local lines, counts = { title }, { passed = 0, failed = 0, skipped = 0 }
  for _, finding in ipairs(findings) do
    local verdict, detail = finding.verdict, finding.detail
    counts[verdict] = counts[verdict] + 1
    if verdict == "failed" then
      lines[#lines + 1] = "  FAILED   "
        .. finding.claim
        .. ("\n" .. detail):gsub("\n", "\n" .. MARGIN)
    else
      lines[#lines + 1] = ("  %-8s %s%s"):format(
        verdict,
        finding.claim,
        detail ~= "" and ": " .. detail or ""
      )
    end
  end
  lines[#lines + 1] = ("%d passed, %d failed, %d skipped"):format(
    counts.passed,
    counts.failed,
    counts.skipped
  )
  return table.concat(lines, "\n")
end

return report
