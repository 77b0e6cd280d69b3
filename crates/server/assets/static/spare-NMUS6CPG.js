import{a,b,c}from"./chunk-5S7ILYMI.js";import"./chunk-7Q4AWNS3.js";export{b as Spare,a as canKeepSpare,c as prepare};
