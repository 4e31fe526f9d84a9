if quarto.doc.is_format("html") then
  return { { Table = function(t) return pandoc.Div(t, { class = "table-scroll" }) end } }
end

-- Paper cannot fold, so the PDF leaves out what the site folds away. Worked examples stay.
local function without_details(blocks)
  local kept, folded = pandoc.Blocks({}), false
  for _, block in ipairs(blocks) do
    local html = block.t == "RawBlock" and block.text or ""
    folded = folded or html:find("<details") ~= nil
    if not folded then kept:insert(block) end
    folded = folded and html:find("</details>") == nil
  end
  return kept
end

local in_lesson = false

local function note_lesson(header)
  if header.level == 1 then in_lesson = pandoc.utils.stringify(header):find("Lesson %d") ~= nil end
end

local function without_folded_code(code)
  local shown = in_lesson or code.attributes["code-fold"] == "show"
  if code.classes:includes("cell-code") and not shown then return {} end
end

-- On paper a download leads nowhere, and nor does a link into a chapter that stopped early.
local function without_dead_links(document)
  local targets = {}
  local function note(element) targets["#" .. element.identifier] = true end
  document:walk({ Header = note, Div = note, Span = note })
  return document:walk({
    Div = function(div) return div.classes:includes("downloads") and {} or nil end,
    Link = function(link)
      local anchor = link.target:match("#.*")
      if anchor and not link.target:match("^http") and not targets[anchor] then return link.content end
    end,
  })
end

return {
  { Pandoc = without_dead_links },
  { Blocks = without_details },
  { traverse = "topdown", Header = note_lesson, CodeBlock = without_folded_code },
}
