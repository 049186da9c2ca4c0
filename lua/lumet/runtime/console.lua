---The person at the keyboard, if there is one. A host with a terminal fills this in.
local core = require("lumet.core")

---@class lumet.Console
---@field read (fun(prompt: string): string|false|nil)? False after Ctrl-C, and nil at the end.
---@field write fun(text: string)
---@field progress (fun(share: number))?
---@field remember (fun(statement: string))? Adds to the history.
---@field classes string[]? At the prompt, the text that class ids stand for.
---@field columns string[]? The data's inputs, in the order of its file.
---@field is_attended boolean? Whether someone is there to answer a breakpoint.
---@field debugs boolean? Whether an error in a script opens a prompt.
---@field style lumet.Style
local console = { style = {} }

function console.write(text)
  io.stderr:write(text, "\n")
end

if core.on_terminal then -- a Lua program that someone has started by hand
  console.is_attended = true
  function console.read(prompt)
    io.stderr:write(prompt)
    return io.stdin:read()
  end
end

return console
