---The findings of a check, as text.
local columns = require("lumet.columns")

local MARGIN, LONGEST_VALUE = (" "):rep(11), 200

local report = {}

---@param value any
---@return string
local function show(value)
  if type(value) == "number" then
    return value ~= value and "NaN" or ("%.10g"):format(value)
  elseif type(value) ~= "table" or columns.is_one(value) then
    return value == nil and "absent" or tostring(value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = show(item)
  end
  local named = {}
  for key, item in pairs(value) do
    local is_listed = type(key) == "number" and items[key]
    named[#named + 1] = not is_listed and ("%s = %s"):format(show(key), show(item)) or nil
  end
  table.sort(named)
  for _, field in ipairs(named) do
    items[#items + 1] = field
  end
  return "{ " .. table.concat(items, ", ") .. " }"
end

---A value on one line, cut short if it is long.
---@param value any
---@return string
function report.brief(value)
  local text = show(value):gsub("%s+", " ")
  return #text > LONGEST_VALUE and text:sub(1, LONGEST_VALUE):gsub(" %S*$", "") .. " ..." or text
end

---@param law lumet.Law
---@param rows lumet.Rows
---@param breach lumet.Breach
---@return string
function report.describe(law, rows, breach)
  if breach.text then
    return breach.text
  end
  local lines = {}
  for i, input in ipairs(law.whole and {} or rows:named()) do
    lines[i] = ("%s = %s"):format(input[1], show(input[2]))
  end
  lines[#lines + 1] = ("%s: %s"):format(breach[1], show(breach[2]))
  lines[#lines + 1] = breach[3]
    and ("%s: %s%s"):format(breach[3], breach.raised and "an error: " or "", show(breach[4]))
  lines[#lines + 1] = breach.cause and "likely cause: " .. breach.cause
  if not (breach.raised and tostring(breach[4]):find("\n  fix: ", 1, true)) then
    lines[#lines + 1] = "fix: " .. (breach.fix or law.fix)
  end
  return table.concat(lines, "\n")
end

---@param title string
---@param findings { [integer]: lumet.Finding, remark: string? } The remark is moved into the text.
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
  lines[#lines + 1], findings.remark = findings.remark, nil
  lines[#lines + 1] = ("%d passed, %d failed, %d skipped"):format(
    counts.passed,
    counts.failed,
    counts.skipped
  )
  return table.concat(lines, "\n")
end

return report
