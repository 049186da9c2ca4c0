---The methods of text.
local columns = require("lumet.columns")
local layout = require("lumet.columns.layout")
local sequences = require("lumet.columns.sequences")
local strings = require("lumet.columns.strings")

---A Lua list of strings, with methods that work on the whole column.
---@class lumet.Text: lumet.StringMethods, lumet.SequenceMethods
---@field [integer] string
---@field take fun(text: lumet.Text, positions: lumet.Operand): any The rows at some positions, counting from 0.
---@field filter fun(text: lumet.Text, mask: lumet.Operand): lumet.Text The rows where a mask is set.
---@field totable fun(text: lumet.Text): string[] A plain copy.
local text = { take = columns.take_rows, filter = columns.filter_rows, totable = columns.totable }

---How many characters each has.
---@return lumet.Tensor
function text:lengths()
  return layout.lengths(strings.code_points(self))
end

return { find = require("lumet.columns.methods")("texts", strings, sequences, text) }
