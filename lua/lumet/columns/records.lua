---The methods of records. A field of the same name hides one.
local columns = require("lumet.columns")

---A table of columns by field name.
---@class lumet.Records
---@field take fun(records: lumet.Records, positions: lumet.Operand): any The rows at some positions, counting from 0.
---@field filter fun(records: lumet.Records, mask: lumet.Operand): lumet.Records The rows where a mask is set.
---@field totable fun(records: lumet.Records): table[] A plain Lua table for each row.
---@field [string] any

local methods =
  { take = columns.take_rows, filter = columns.filter_rows, totable = columns.totable }

return { find = require("lumet.columns.methods")("records", methods) }
