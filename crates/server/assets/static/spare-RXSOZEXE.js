import{a,b,c}from"./chunk-DBRSE3OF.js";import"./chunk-IDD3CAVW.js";export{b as Spare,a as canKeepSpare,c as prepare};
