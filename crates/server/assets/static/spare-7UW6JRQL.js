import{a,b,c}from"./chunk-7TRDECP6.js";import"./chunk-EXIPOXXY.js";export{b as Spare,a as canKeepSpare,c as prepare};
