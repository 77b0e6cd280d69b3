import{a,b,c}from"./chunk-6BAUWJVG.js";import"./chunk-NL3XLNSX.js";export{b as Spare,a as canKeepSpare,c as prepare};
