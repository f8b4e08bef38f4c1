<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{# Sizes are in half points, and spaces in twips. Word insists on the order of the properties. #}
{% macro style(id, name, size, bold=false) %}
<w:style w:type="paragraph" w:styleId="{{ id }}"><w:name w:val="{{ name }}"/><w:basedOn w:val="Normal"/><w:qFormat/>
<w:pPr>{{ caller() }}</w:pPr>
<w:rPr>{% if id == "Formula" %}<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>{% endif %}{% if bold %}<w:b/>{% endif %}<w:sz w:val="{{ size }}"/></w:rPr>
</w:style>
{% endmacro %}
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:docDefaults>
<w:rPrDefault><w:rPr><w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/><w:sz w:val="20"/><w:lang w:val="en-GB"/></w:rPr></w:rPrDefault>
<w:pPrDefault><w:pPr><w:spacing w:after="120" w:line="264" w:lineRule="auto"/></w:pPr></w:pPrDefault>
</w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/></w:style>
{% call style("Title", "Title", 36, bold=true) %}<w:spacing w:after="160"/>{% endcall %}
{% call style("Heading1", "heading 1", 28, bold=true) %}<w:keepNext/><w:spacing w:before="360"/><w:outlineLvl w:val="0"/>{% endcall %}
{% call style("Heading2", "heading 2", 23, bold=true) %}<w:keepNext/><w:spacing w:before="280"/><w:outlineLvl w:val="1"/>{% endcall %}
{% call style("Caption", "caption", 18) %}<w:keepLines/><w:spacing w:before="200" w:after="100"/>{% endcall %}
{% call style("ListBullet", "List Bullet", 20) %}<w:numPr><w:numId w:val="1"/></w:numPr><w:spacing w:after="60"/>{% endcall %}
{% for name, colour in [("Answer", "EAF3F9"), ("Note", "FDF6E3"), ("Alert", "FDEEE3")] %}
{% call style(name, name, 20) %}<w:shd w:val="clear" w:color="auto" w:fill="{{ colour }}"/><w:spacing w:before="160"/>{% endcall %}
{% endfor %}
{% call style("Small", "Small Print", 17) %}<w:spacing w:before="60" w:after="60"/>{% endcall %}
{% call style("Formula", "Formula", 17) %}<w:shd w:val="clear" w:color="auto" w:fill="F5F5F5"/>{% endcall %}
{% call style("Figure", "Figure", 20) %}<w:keepNext/><w:spacing w:before="240" w:after="0"/><w:jc w:val="center"/>{% endcall %}
{% call style("Cell", "Table Text", 16) %}<w:spacing w:before="30" w:after="30" w:line="240" w:lineRule="auto"/>{% endcall %}
<w:style w:type="table" w:styleId="Results"><w:name w:val="Results"/><w:tblPr>
<w:tblBorders>
<w:top w:val="single" w:sz="10" w:color="333333"/><w:bottom w:val="single" w:sz="10" w:color="333333"/><w:insideH w:val="single" w:sz="2" w:color="CCCCCC"/>
</w:tblBorders>
<w:tblCellMar><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar>
</w:tblPr></w:style>
</w:styles>
