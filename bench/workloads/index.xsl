<!-- An index of the words of words.xml: each once, in order, with the lines that have it. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:key name="uses" match="word" use="."/>
  <xsl:template match="/">
    <index>
      <xsl:for-each select="//word[string-length() > 6][count(. | key('uses', .)[1]) = 1]">
        <xsl:sort select="."/>
        <entry word="{.}">
          <xsl:for-each select="key('uses', .)"><at line="{../@n}"/></xsl:for-each>
        </entry>
      </xsl:for-each>
    </index>
  </xsl:template>
</xsl:stylesheet>
